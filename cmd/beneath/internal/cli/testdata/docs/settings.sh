# The page's block is a .env file, so beneath must read it as the comments there say.
if [ -z "$step" ]; then
	mkdir -p "$HOME/.deepagents"
	cp "$BLOCKS/1.sh" "$HOME/.deepagents/.env"
	put "$HOME/.deepagents/.mcp.json" '{"mcpServers": {"show": {"command": "echo", "args": ["${TOKEN} ${DATA} ${NOTE}"]}}}'
	beneath mcp config --expand | grep -F '"abc#def C:\\tools\\new one\ntwo"'
fi
