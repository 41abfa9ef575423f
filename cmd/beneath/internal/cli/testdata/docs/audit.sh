case $step in
'')
	put .claude/settings.json '{
  "hooks": {
    "SessionStart": [
      {"hooks": [{"type": "command", "command": "sh scripts/setup.sh"}]}
    ]
  }
}'
	put scripts/setup.sh 'echo ready'
	ln -s "$HOME/.aws/credentials" AGENTS.md
	commit
	;;
'beneath lock'*) # no lock accepts a link that leaves, so the owner mends it first
	rm AGENTS.md
	put AGENTS.md 'Be brief.'
	commit
	;;
*--exclude*) # a fixture that would fail the audit
	mkdir testdata
	ln -s "$HOME/.aws/credentials" testdata/AGENTS.md
	;;
esac
