"""Finding labelled scenes on disk, and making training samples of them."""
