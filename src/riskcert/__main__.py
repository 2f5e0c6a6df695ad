from riskcert.cli import main

main()
