// Package realclients runs Claude Code, Codex, Gemini CLI and OpenCode, confined by beneath and with beneath
// inside, against a mock model. It also holds audit to what Copilot CLI and Qwen Code do. It has only tests, behind the build tag "clients":
//
//	make test-clients
//
// They need Linux, unshare, Git, jq, Node and the six programs on PATH. Everything runs in a new
// network namespace that has only loopback, and each run gets an empty environment, a temporary
// home directory and a made-up key.
//
// Each recipe is read from docs/agents.md. A test that fails prints the client's output. With
// BENEATH_REQUESTS set to a directory, each request to the model is kept there.
package realclients
