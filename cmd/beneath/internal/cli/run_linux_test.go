package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/internal/fstest"
	"github.com/beneath/beneath/sandbox"
)

func needSandbox(t *testing.T) {
	if _, err := sandbox.Probe(); err != nil {
		t.Skip(err)
	}
}

func TestRunForwardsSignals(t *testing.T) {
	needSandbox(t)
	c := &client{T: t, dir: fstest.Tree(t, "home/", fstest.Skill("r/a"), `r/a/wait.sh=trap 'echo caught; exit 5' TERM INT HUP; echo "$0"; while :; do read -r _; done`)}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		cmd := c.command("skills", "run", "--root", "r", "a", "wait.sh")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		pipe, err := cmd.StdoutPipe()
		fstest.Must(t, err)
		fstest.Must(t, cmd.Start())
		out := bufio.NewReader(pipe)
		script, err := out.ReadString('\n')
		fstest.Must(t, err)
		fstest.Must(t, cmd.Process.Signal(signal))
		rest, err := io.ReadAll(out) // which ends only once the script has
		fstest.Must(t, err)
		_ = cmd.Wait() // the exit code is checked below
		if _, err := os.Lstat(strings.TrimSpace(script)); signal != syscall.SIGKILL && (string(rest) != "caught\n" || cmd.ProcessState.ExitCode() != 5 || err == nil) {
			t.Errorf("%v: %q, exit code %d, and for the copy %v", signal, rest, cmd.ProcessState.ExitCode(), err)
		}
	}
}

func (c *client) runScript(name, path string, args ...string) (string, bool) {
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: "run_skill_script", Arguments: map[string]any{"name": name, "path": path, "args": args}})
	fstest.Must(c, err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func TestServeRunsScripts(t *testing.T) {
	needSandbox(t)
	const look = `/look.sh=echo "$0" | grep -c beneath_copies; cat "$@"`
	dir := fstest.Tree(t, "home/marker="+fstest.Secret, "app/.git/", "app/README=inside",
		fstest.Skill("own/mine"), "own/mine"+look, fstest.Skill("own/taken"), "own/taken"+look,
		"own/manual/SKILL.md="+fstest.SkillText("manual", "M.\ndisable-model-invocation: true"), "own/manual"+look,
		fstest.Skill("app/skills/theirs"), "app/skills/theirs"+look, fstest.Skill("app/skills/taken"), "app/skills/taken"+look)
	fstest.Reaches(t, dir+"/app/../home/marker")
	flags := []string{"-C", "app", "--root", "../app/skills"}
	for tool, err := range connect(t, dir, "../own", "", flags...).Tools(t.Context(), nil) {
		if err != nil || tool.Name == "run_skill_script" {
			t.Fatalf("without --allow-run: %v, %v", tool, err)
		}
	}

	c := connect(t, dir, "../own", "", append(flags, "--allow-run")...)
	expect := func(name, arg, want string, wantFailed bool) {
		t.Helper()
		if got, failed := c.runScript(name, "look.sh", arg); failed != wantFailed || !strings.Contains(got, want) || strings.Contains(got, fstest.Secret) {
			t.Errorf("%s %s: %s", name, arg, got)
		}
	}
	expect("mine", "README", "1\ninside\nThe script exited with 0.", false)
	fstest.Build(t, dir, "own/mine/key -> ../../home/marker")
	expect("mine", "README", "without 1 of the skill's files", false)
	expect("mine", "../home/marker", "--read PATH", true)
	expect("mine", "/dev/zero", "output limit", true)
	expect("mine", "-", "exited with 0", false) // its input is not the protocol's
	expect("manual", "README", "only the user", true)
	expect("nine", "README", `did you mean "mine"`, true)
	expect("theirs", "README", "trust add "+dir+"/app/skills/theirs", true)
	expect("taken", "README", "trust add "+dir+"/app/skills/taken", true)
	fstest.Must(t, c.command("skills", "trust", "add", "app/skills/theirs").Run())
	expect("theirs", "README", "inside", false)
	fstest.Must(t, c.command("skills", "trust", "revoke", "app/skills/theirs").Run())
	expect("theirs", "README", "trust add", true)
}

func TestStoppedServerLeavesNoScript(t *testing.T) {
	needSandbox(t)
	c := &client{T: t, dir: fstest.Tree(t, "home/", "app/", "pipes/", fstest.Skill("r/a"), `r/a/wait.sh=exec > ../pipes/out; sleep 600 & echo "$0"; wait`)}
	fstest.Must(t, syscall.Mkfifo(c.dir+"/pipes/out", 0o600))
	for _, how := range []string{"signal", "closed output"} {
		cmd := c.command("-C", "app", "serve", "--root", "../r", "--allow-run", "--write", "../pipes")
		requests, errIn := cmd.StdinPipe()
		answers, errOut := cmd.StdoutPipe()
		fstest.Must(t, errors.Join(errIn, errOut, cmd.Start()))
		send := func(message string) {
			_, err := io.WriteString(requests, `{"jsonrpc": "2.0", `+message+"}\n")
			fstest.Must(t, err)
		}
		send(`"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}`)
		send(`"method": "notifications/initialized"`)
		send(`"id": 2, "method": "tools/call", "params": {"name": "run_skill_script", "arguments": {"name": "a", "path": "wait.sh"}}`)
		pipe, err := os.Open(c.dir + "/pipes/out")
		fstest.Must(t, err)
		out := bufio.NewReader(pipe)
		script, err := out.ReadString('\n')
		fstest.Must(t, errors.Join(err, pipe.SetDeadline(time.Now().Add(2*time.Minute))))
		if how == "signal" {
			fstest.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		} else {
			fstest.Must(t, answers.Close())
			send(`"id": 3, "method": "ping"`)
		}
		_, err = io.ReadAll(out) // which ends only once the script's own child has
		errExit := cmd.Wait()
		if _, errCopy := os.Lstat(strings.TrimSpace(script)); err != nil || errCopy == nil || errExit == nil {
			t.Errorf("%s: for the child %v, for the copy %v, and for the server %v", how, err, errCopy, errExit)
		}
		fstest.Must(t, pipe.Close())
	}
}
