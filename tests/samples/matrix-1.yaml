format: 1
with: [scipy]
cells:
  - {torch: 1.2, cuda: 10.0}
  - {id: mine, torch: 2.1.0, python: 3.10, with: [einops==0.7.0]}
  - {id: prod, interpreter: /opt/app/venv/bin/python}
  - {image: "app:1"}
