case $step in
'')
	skill ~/dotfiles/commit-style 'Write commit messages in the house style.'; mkdir -p ~/.agents/skills ~/dotfiles/skills
	skill ~/upstream/deploy; put ~/upstream/deploy/run.sh one; commit ~/upstream; git clone -q ~/upstream ~/src/team
	put ~/upstream/deploy/run.sh two; commit ~/upstream ;;
*--pin*) ln -s ~/src/team/deploy ~/.agents/skills ;;
*instructions) put AGENTS.md 'Run make test before you commit.'; put ~/.aws/credentials key; ln -s ~/.aws/credentials CLAUDE.md ;;
esac
