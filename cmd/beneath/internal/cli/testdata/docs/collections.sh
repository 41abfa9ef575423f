if [ -z "$step" ]; then
	skill ~/kit/deploy; mkdir ~/Downloads; beneath pack ~/kit ~/Downloads/kit.zip
fi
beneath() { command beneath "$@" --yes; }
