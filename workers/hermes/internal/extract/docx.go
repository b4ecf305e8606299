package extract

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// DocxType is the content type of a Word document.
const DocxType = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

// maxDocxXML bounds the XML of one document, once it is unpacked.
const maxDocxXML = 64 << 20

var errLargeDocx = errors.New("too large")

// element is an element of a Word document's XML. The methods that only read accept nil, and ignore namespaces.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

// find returns the first element at a path of names below e, or nil.
func (e *element) find(path ...string) *element {
	for _, name := range path {
		i := slices.IndexFunc(e.children(), func(child *element) bool { return child.XMLName.Local == name })
		if i < 0 {
			return nil
		}
		e = e.Children[i]
	}
	return e
}

func (e *element) children() []*element {
	if e == nil {
		return nil
	}
	return e.Children
}

// all returns e's children of one name.
func (e *element) all(name string) []*element {
	return slices.DeleteFunc(slices.Clone(e.children()), func(child *element) bool { return child.XMLName.Local != name })
}

func (e *element) attr(name string) string {
	if e != nil {
		for _, a := range e.Attrs {
			if a.Name.Local == name {
				return a.Value
			}
		}
	}
	return ""
}

// isOn reads a switch such as <w:strike/>, which is on unless its value says otherwise.
func (e *element) isOn() bool {
	return e != nil && !slices.Contains([]string{"0", "false", "off"}, e.attr("val"))
}

// docxArchive unpacks the parts of a document, and keeps the first error.
type docxArchive struct {
	*zip.Reader
	room int64 // bytes that may still be unpacked
	err  error
}

// part returns the top element of a part, or nil if there is none or it cannot be read.
func (a *docxArchive) part(name string) *element {
	file, err := a.Open(name)
	if errors.Is(err, fs.ErrNotExist) || a.err != nil {
		return nil
	}
	if err != nil {
		a.err = err
		return nil
	}
	defer func() { _ = file.Close() }()
	info, _ := file.Stat() // never fails
	a.room -= info.Size()
	if info.Size() < 0 || a.room < 0 {
		a.err = errLargeDocx
		return nil
	}
	var top element
	a.err = xml.NewDecoder(io.LimitReader(file, info.Size())).Decode(&top)
	return &top
}

// readDocx reads a Word document as it would be with every tracked change accepted. Its notes, headers and
// footers follow its body. Comments are not read.
func readDocx(body []byte) document {
	reader, err := zip.NewReader(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return unreadable("the Word document is damaged, encrypted or in the old format: save it as .docx, without a password")
	}
	a := &docxArchive{Reader: reader, room: maxDocxXML}
	mainPart := "word/document.xml"
	for _, link := range a.part("_rels/.rels").children() {
		if strings.HasSuffix(link.attr("Type"), "/officeDocument") {
			mainPart = strings.TrimPrefix(link.attr("Target"), "/")
		}
	}
	content := a.part(mainPart).find("body")
	w := newDocxWriter(a.part("word/styles.xml"), a.part("word/numbering.xml"))
	w.writeChildren(content)
	w.writeNotes(a.part("word/footnotes.xml"))
	w.writeNotes(a.part("word/endnotes.xml"))
	for _, file := range a.File {
		if headerOrFooter().MatchString(file.Name) {
			w.writeChildren(a.part(file.Name))
		}
	}
	title := a.part("docProps/core.xml").find("title")
	switch {
	case errors.Is(a.err, errLargeDocx):
		return unreadable("the Word document unpacks to more than %s: split it", text.Size(maxDocxXML))
	case a.err != nil:
		return unreadable("the Word document cannot be read: %v", a.err)
	case content == nil:
		return unreadable("the file is not a Word document")
	}
	doc := readConverted(w.String())
	if title != nil {
		doc.Title = cmp.Or(title.Text, doc.Title)
	}
	return doc
}

var headerOrFooter = text.Regexp(`^word/(header|footer)\d*\.xml$`)
