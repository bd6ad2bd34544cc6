"""One file a method, each with a function `propose(problem)`."""
