package adopt

import (
	"regexp"
	"strings"
)

// An iniSection has options by their lower-case names.
type iniSection struct {
	name    string
	options map[string]word
}

var (
	iniHeader = regexp.MustCompile(`^\s*\[(.+)\]`)
	iniOption = regexp.MustCompile(`^\s*([^=:]*?)\s*[=:][ \t]*(.*?)\s*$`)
)

// parseINI reads what Python's configparser does. Of a value on several lines it keeps the first that is not empty.
func parseINI(text string) (sections []iniSection) {
	var option string
	var offset, optionIndent int
	for line := range strings.Lines(text) {
		start := offset
		offset += len(line)
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' || content[0] == ';' {
			continue
		}
		indent := strings.Index(line, content)
		if option != "" && indent > optionIndent {
			if options := sections[len(sections)-1].options; options[option].value == "" {
				options[option] = iniValue(text, start+indent, start+indent+len(content))
			}
		} else if header := iniHeader.FindStringSubmatch(line); header != nil {
			sections = append(sections, iniSection{header[1], map[string]word{}})
			option = ""
		} else if at := iniOption.FindStringSubmatchIndex(line); at != nil && len(sections) > 0 {
			option = strings.ToLower(line[at[2]:at[3]])
			optionIndent = indent
			sections[len(sections)-1].options[option] = iniValue(text, start+at[4], start+at[5])
		}
	}
	return sections
}

func iniValue(text string, start, end int) word {
	raw := strings.TrimSpace(text[start:end]) // as in Python, a no-break space too
	start += strings.Index(text[start:end], raw)
	return word{start, start + len(raw), strings.ReplaceAll(raw, "$$", "$"), strings.Contains(strings.ReplaceAll(raw, "$$", ""), "$")}
}

func iniEscape(value string) string { return strings.ReplaceAll(value, "$", "$$") }
