if [ -z "$step" ]; then
	skill sales/skills/call-prep; put sales/CONNECTORS.md Shared; mkdir -p .agents; ln -s ../sales/skills .agents/skills; commit
fi
