from rowpy.cli import main

main()
