package tests

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode   = regexp.MustCompile("`[^`]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)]*)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
	urlScheme    = regexp.MustCompile(`^[a-z]+:`)
)

// prose gives a page without its blocks of code, in which nothing is a link or a heading.
func prose(files fs.FS, page string) string {
	return fencedCode.ReplaceAllString(string(must(fs.ReadFile(files, page))), "")
}

// anchorsOf names the headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	seen := map[string]int{}
	for _, heading := range headingLine.FindAllStringSubmatch(text, -1) {
		words := strings.ToLower(markdownLink.ReplaceAllString(heading[1], ""))
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(words, ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func relativeLinks(text string) (links []string) {
	for _, link := range markdownLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(text, ""), -1) {
		if !urlScheme.MatchString(link[1]) {
			links = append(links, link[1])
		}
	}
	return links
}

// manualFaults gives the links that lead nowhere, and the pages that the README's index lacks.
func manualFaults(files fs.FS) (faults []string) {
	pages := must(fs.Glob(files, "docs/*.md"))
	for _, page := range append([]string{"README.md", "CHANGELOG.md"}, pages...) {
		for _, link := range relativeLinks(prose(files, page)) {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(files, target); err != nil {
				faults = append(faults, page+": no such file: "+link)
			} else if hasAnchor && !slices.Contains(anchorsOf(prose(files, target)), anchor) {
				faults = append(faults, page+": no such heading: "+link)
			}
		}
	}
	_, index, _ := strings.Cut(prose(files, "README.md"), "\n## Manual\n")
	for _, page := range pages {
		if !slices.Contains(relativeLinks(index), page) {
			faults = append(faults, "README.md: not in the index: "+page)
		}
	}
	return faults
}

func TestTheManualHasNoBrokenLinkAndAWholeIndex(t *testing.T) {
	for _, fault := range manualFaults(os.DirFS("../../..")) {
		t.Error(fault)
	}
}

func TestTheManualCheckFindsEachKindOfFault(t *testing.T) {
	got := manualFaults(fstest.MapFS{
		"README.md":    {Data: []byte("[b](docs/b.md)\n## Manual\n[a](docs/a.md) [site](https://example.com/#x)")},
		"CHANGELOG.md": {Data: []byte("[flag](docs/a.md#--v-and-more) [gone](docs/c.md) `[code](d.md)`")},
		"docs/a.md":    {Data: []byte("# `--v`, and more\n```sh\n# comment\n```\n[up](../README.md#manual) [own](#comment)")},
		"docs/b.md":    {Data: []byte("# B\n# B\n[second](#b-1) [third](#b-2)")},
	})
	want := []string{
		"CHANGELOG.md: no such file: docs/c.md", "docs/a.md: no such heading: #comment", "docs/b.md: no such heading: #b-2",
		"README.md: not in the index: docs/b.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
