# The real agents follow the same page in package realclients.
case $step in
'')
	put README.md Helo; commit
	program claude 'case $* in *typo*) echo Hello > README.md;; esac'
	for agent in codex gemini opencode; do program $agent :; done ;;
*'beneath run'*) needs_sandbox; export ANTHROPIC_API_KEY=made-up ;;
*jq*) needs jq ;;
esac
