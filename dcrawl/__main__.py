from dcrawl._cli import main

main()
