// Agent is a whole agent on beneath, with a script in place of a model. Run it in any project.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/beneath/beneath/mcpconfig"
	"github.com/beneath/beneath/mcpconfig/mcpsdk"
	"github.com/beneath/beneath/skills"
)

func main() {
	ctx, answers := context.Background(), bufio.NewScanner(os.Stdin)
	ask := func(verb, what string) bool {
		fmt.Printf("%s %q? [y/N]\n", verb, what) // a repository wrote it, so it is quoted
		return answers.Scan() && answers.Text() == "y"
	}

	opts, err := skills.DefaultOptions(".", skills.Host{Clients: []string{"all"}})
	check(err)
	catalog, err := skills.Discover(ctx, opts)
	check(err)
	askAboutFolder := func(d skills.Diagnostic) bool { return ask("Trust", d.Target) }
	err = catalog.Review(ctx, askAboutFolder)
	check(err)
	instructions, refused, err := skills.Instructions(ctx, opts)
	check(err)
	for _, d := range append(refused, catalog.Diagnostics()...) {
		fmt.Printf("warning: %q %s\n", d.Path, d.Code)
	}
	prompt := catalog.PromptWithin(8000)
	for _, file := range instructions {
		prompt += "\n" + file.String()
	}

	askAboutServer := func(s mcpconfig.Server) bool { return ask("Start", string(s.Definition)) }
	config, err := mcpconfig.Review(".", mcpconfig.Options{}, askAboutServer)
	check(err)
	servers, _ := config.Expand() // the rest say which ${VAR} they lack
	for _, server := range servers {
		client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
		session, err := mcpsdk.Connect(ctx, client, server)
		check(err)
		tools, err := session.ListTools(ctx, nil)
		check(err)
		fmt.Printf("%q offers %d tools\n", server.Name, len(tools.Tools))
		check(session.Close())
	}

	model(prompt, func(skill, path string) ([]byte, error) { return catalog.ReadForModel(ctx, skill, path) })
}

// model stands for a language model with one tool. It loads the first skill that it is shown.
func model(prompt string, read func(skill, path string) ([]byte, error)) {
	fmt.Printf("The model is told %q\n", prompt)
	if first := regexp.MustCompile(`^.*\n- (.+?): `).FindStringSubmatch(prompt); first != nil {
		text, err := read(first[1], "")
		check(err)
		fmt.Printf("The model loads %q\n", text)
	}
}

func check(err error) {
	if err != nil {
		log.Fatalf("%q", err)
	}
}
