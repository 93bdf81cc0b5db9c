"""The measurements behind `amsod bench`. Each function returns the rows of one table."""
