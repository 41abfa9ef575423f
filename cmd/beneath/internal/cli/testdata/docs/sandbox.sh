needs_sandbox
case $step in
'')
	skill .agents/skills/report
	# A shell script stands in for Python, so that the page needs no interpreter.
	put .agents/skills/report/scripts/make.py '#!/bin/sh
echo "<p>Report</p>" > "$1" || exit 1
echo "Wrote $1"'
	# The server reads its input and connects to nothing.
	put .mcp.json '{"mcpServers": {"search": {"command": "cat"}}}'
	commit
	beneath mcp approve search --yes
	;;
sudo*) skip 'needs root and AppArmor, and would change the system' ;;
esac
