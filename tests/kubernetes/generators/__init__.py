"""One module for each kind of random operation log. Each says how it keeps to one right answer."""
