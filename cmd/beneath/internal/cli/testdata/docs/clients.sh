skill "$HOME/.codex/skills/review"
