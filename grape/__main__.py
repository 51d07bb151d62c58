from grape.cli.main import main

main()
