from grape.frontends.cli.main import main

main()
