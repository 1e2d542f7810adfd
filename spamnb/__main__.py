from spamnb.cli.entry import main

main()
