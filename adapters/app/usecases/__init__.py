"""What the chat, the command line, MCP and the web page all call to change something."""
