from torch_bisect.cli.main import main

main()
