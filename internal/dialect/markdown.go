package dialect

import (
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/beneath/beneath/internal/lazy"
)

// A textKind says whether a part of a Markdown text is code.
type textKind int

const (
	prose textKind = iota
	// likelyCode is code by CommonMark, and prose to some client.
	likelyCode
	// sureCode is a fence of backticks that is closed and in no quote, or a span within one line.
	sureCode
)

// A span is a stretch of code, in bytes.
type span struct {
	start, end int
	kind       textKind
}

// The limits within which code is told from prose. Past them a whole text counts as prose, so that
// no import is missed.
const (
	maxMarkdown = 256 << 10 // bytes
	maxWork     = 1 << 20   // the parser keeps a record for each line and each block that is open there
)

// parsingWork returns an upper bound on those records, or more than maxWork for a text that is slow in another way.
func parsingWork(markdown string) int {
	const maxDepth, maxBackticks = 256, 16
	lines, depth := 0, 1
	for line := range strings.Lines(markdown) {
		marks := line[:len(line)-len(strings.TrimLeft(line, " \t>*+-.)0123456789"))]
		lines, depth = lines+1, max(depth, strings.Count(marks, ">")+strings.Count(marks, " ")+4*strings.Count(marks, "\t"))
	}
	if len(markdown) > maxMarkdown || depth > maxDepth || strings.Contains(markdown, strings.Repeat("`", maxBackticks+1)) {
		return maxWork + 1
	}
	// An escaped backtick can start a search to the end of the text, at a fraction of that cost for each byte.
	return lines*depth + strings.Count(markdown, "\\`")*(len(markdown)/64)
}

// Links, emphasis and tables cannot make code of anything, so their parsers are left out.
func newParser(withHTML bool) func() parser.Parser {
	return sync.OnceValue(func() parser.Parser {
		blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool {
			return !withHTML && p.Value == parser.NewHTMLBlockParser()
		})
		return parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 0)))
	})
}

var documentParser, withinHTMLParser = newParser(true), newParser(false)

// codeIn returns the code of a text, in order. People write Markdown within tags such as <rules>, and
// no client imports from code there, so each block of HTML is read as a text of its own.
func codeIn(markdown string, p parser.Parser) (code []span) {
	document := p.Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		if s, ok := spanOf(n, markdown); ok {
			code = append(code, s)
		}
		// After a comment, a client takes all the rest of the block for text.
		if block, ok := n.(*ast.HTMLBlock); ok && block.HTMLBlockType != ast.HTMLBlockType2 && n.Lines().Len() > 0 {
			start, end := n.Lines().At(0).Start, min(n.Lines().At(n.Lines().Len()-1).Stop, len(markdown))
			for _, s := range codeIn(markdown[start:end], withinHTMLParser()) {
				code = append(code, span{start + s.start, start + s.end, s.kind})
			}
		}
		return ast.WalkContinue, nil
	})
	return code
}

// A fence is sure only at the start of its lines, since some clients know no lists or quotes.
var (
	openingFence = lazy.Regexp("^ {0,3}```")
	closingFence = lazy.Regexp("^[ \t]*```+[ \t]*(\n|$)")
)

func spanOf(n ast.Node, markdown string) (s span, isCode bool) {
	switch n.Kind() {
	case ast.KindCodeBlock, ast.KindFencedCodeBlock:
		lines := n.Lines()
		if lines.Len() == 0 {
			return s, false
		}
		s = span{lines.At(0).Start, min(lines.At(lines.Len()-1).Stop, len(markdown)), likelyCode}
		opening := lineBefore(markdown, strings.LastIndexByte(markdown[:s.start], '\n'))
		if n.Kind() == ast.KindFencedCodeBlock && openingFence().MatchString(opening) && closingFence().MatchString(markdown[s.end:]) {
			s.kind = sureCode
		}
		return s, true
	case ast.KindCodeSpan:
		first, isText := n.FirstChild().(*ast.Text)
		last, _ := n.LastChild().(*ast.Text)
		if !isText || last == nil {
			return s, false
		}
		s = span{first.Segment.Start, last.Segment.Stop, likelyCode}
		// A backtick within a tag or a link's address opens no span.
		if first == last && !openTag().MatchString(lineBefore(markdown, s.start)) {
			s.kind = sureCode
		}
		return s, true
	}
	return s, false
}

var openTag = lazy.Regexp(`<[A-Za-z?][^>]*$|<!--|\]\([^)]*$`)

// lineBefore returns the part of its line that comes before an offset, or the last of that.
func lineBefore(markdown string, offset int) string {
	const enough = 256
	before := markdown[max(offset-enough, 0):max(offset, 0)]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

func kindAt(code []span, offset int) textKind {
	i, _ := slices.BinarySearchFunc(code, offset, func(s span, offset int) int { return s.end - 1 - offset })
	if i < len(code) && code[i].start <= offset {
		return code[i].kind
	}
	return prose
}
