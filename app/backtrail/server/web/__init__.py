"""`backtrail serve`: the commands over HTTP and a WebSocket, and a page that uses them."""
