"""Runs the real node against cameras that play pictures: for `replay`, `demo`, `bench`, `soak` and the tests."""
