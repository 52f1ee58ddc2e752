# One release for each CUDA version that PyPI's Linux x86-64 builds have used.
cells:
  - {torch: 1.1.0, cuda: 9.0}
  - {torch: 1.2.0, cuda: 10.0}
  - {torch: 1.4.0, cuda: 10.1}
  - {torch: 1.12.1, cuda: 10.2}
  - {torch: 2.0.1, cuda: 11.7}
  - {torch: 2.4.1, cuda: 12.1}
  - {torch: 2.6.0, cuda: 12.4}
  - {torch: 2.7.1, cuda: 12.6}
  - {torch: 2.10.0, cuda: 12.8}
  - {torch: 2.14.1, cuda: 13.0}
  - {torch: 2.16.0, cuda: 13.2}
