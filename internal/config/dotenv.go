package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/joho/godotenv"

	"github.com/beneath/beneath/internal/text"
)

// dollar stands in for "$" while godotenv parses, which would otherwise cut
// "pa$SWORD" short and let nested references grow without bound.
const dollar = "\x00"

// parseDotenv reads a .env file, with every value literal. Its errors never
// quote the file.
func parseDotenv(raw []byte) (map[string]string, error) {
	decoded, err := text.Decode(raw)
	if err != nil {
		return nil, err
	}
	source := strings.NewReplacer("\r\n", "\n", "\r", "\n", "$", dollar).Replace(string(decoded)) + "\n"
	vars, err := godotenv.Unmarshal(source)
	if err != nil && strings.Contains(err.Error(), "unterminated") {
		return nil, errors.New("a quoted value is not closed")
	}
	if err != nil {
		// The parser names no line, but quotes the file from that line to its end.
		rest := strings.Count(strings.ReplaceAll(err.Error(), `\\`, ""), `\n`)
		return nil, fmt.Errorf("near line %d: expected NAME=value", max(strings.Count(source, "\n")+1-rest, 1))
	}
	for name, value := range vars {
		vars[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return vars, checkDenyLine(source, vars)
}

// checkDenyLine finds a deny that is written in the file but was not read.
func checkDenyLine(source string, vars map[string]string) error {
	number, seen := 0, 0
	for line := range strings.Lines(strings.ToUpper(source)) {
		number++
		name, _, _ := strings.Cut(strings.TrimSpace(line), "=")
		if strings.HasPrefix(name, "#") || !strings.HasSuffix(strings.TrimSpace(name), EnvDisable) {
			continue
		}
		switch value, read := vars[EnvDisable]; {
		case seen > 0:
			return fmt.Errorf("line %d: %s is set again, which would drop the names on line %d", number, EnvDisable, seen)
		case !read:
			return fmt.Errorf("line %d: %s must start its line, in upper case and outside any quotes", number, EnvDisable)
		case strings.ContainsAny(value, "$#"):
			return fmt.Errorf(`line %d: %s must list the names themselves, with no "$" or "#"`, number, EnvDisable)
		}
		seen = number
	}
	return nil
}
