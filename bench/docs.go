package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// generated matches a part of a page that comes from the results. The first comment names a summary table or versionList.
var generated = regexp.MustCompile(`(?s)(<!-- bench: ([^\n]*) -->\n).*?(<!-- end -->)`)

const (
	versionList = "Versions"
	chartFile   = "speed.svg"
)

// updateDocs rewrites the generated parts of a Markdown page, and draws the chart beside it.
// It changes nothing if the page has a table that the results have no row for.
func (r report) updateDocs(path string) error {
	if r.Scale != 1 {
		return fmt.Errorf("the results are at -scale %g, and the docs describe full sizes", r.Scale)
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var lacking []string
	page := generated.ReplaceAllStringFunc(string(old), func(part string) string {
		match := generated.FindStringSubmatch(part)
		start, name, end := match[1], match[2], match[3]
		text := r.part(name)
		if text == "" {
			lacking = append(lacking, name)
		}
		return start + "\n" + text + "\n" + end
	})
	if lacking != nil {
		return fmt.Errorf("the results have nothing for %q in %s: run their suites, and add the files to -json", lacking, path)
	}
	if err := r.drawChart(filepath.Join(filepath.Dir(path), chartFile)); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(page), 0o666)
}

// part returns the Markdown of a generated part, or nothing if the results have none of that name.
func (r report) part(name string) string {
	if name == versionList {
		return "- " + strings.Join(append([]string{r.Machine}, r.versions()...), "\n- ") + "\n"
	}
	if i := slices.IndexFunc(summaryTables, func(t summaryTable) bool { return t.title == name }); i >= 0 {
		return summaryTables[i].markdown(r)
	}
	return ""
}
