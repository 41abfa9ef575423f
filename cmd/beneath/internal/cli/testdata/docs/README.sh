case $step in
'')
	skill ~/github/obra/superpowers/skills/brainstorming; commit ~/github/obra/superpowers
	git config --global url."$HOME/github/".insteadOf https://github.com/
	put AGENTS.md 'Run the tests.'; commit
	program claude 'echo done > work' ;;
'go install'*) skip 'this test is part of make test' ;;
*'beneath run'*)
	needs_sandbox
	beneath() { if [ "$1" = skills ]; then command beneath "$@" --yes; else command beneath "$@"; fi; }
	trap 'git cat-file -e beneath/work:work && test -f ~/.claude/skills/brainstorming/SKILL.md' EXIT ;;
esac
