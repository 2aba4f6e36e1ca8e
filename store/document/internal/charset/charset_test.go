package charset

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const russian = "Сегодня в городе открылась новая библиотека, и жители уже пришли за книгами."

var sentences = []struct{ label, text string }{
	{"windows-1252", "L’été dernier, les élèves ont visité un château près de Besançon — 5 € l’entrée."},
	{"windows-1251", russian},
	{"koi8-r", russian},
	{"ibm866", russian},
	{"gbk", "今天我们在城市中心开了一家新的图书馆，很多人都来看书。"},
	{"big5", "今天我們在城市中心開了一家新的圖書館，很多人都來看書。"},
	{"shift_jis", "今日、町の中心に新しい図書館ができて、たくさんの人が来ました。"},
	{"euc-jp", "今日、町の中心に新しい図書館ができて、たくさんの人が来ました。"},
	{"iso-2022-jp", "今日、町の中心に新しい図書館ができました。"},
	{"euc-kr", "오늘 시내에 새로운 도서관이 문을 열었고 많은 사람들이 찾아왔습니다."},
	{"windows-1253", "Σήμερα άνοιξε μια νέα βιβλιοθήκη στο κέντρο της πόλης."},
	{"utf-8", russian},
}

func encode(t *testing.T, enc encoding.Encoding, text string) []byte {
	t.Helper()
	raw, err := enc.NewEncoder().Bytes([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func check(t *testing.T, label, header, declared, text string) {
	t.Helper()
	enc, err := htmlindex.Get(label)
	if err != nil {
		t.Fatal(err)
	}
	want := `<?xml version="1.0" encoding="` + declared + `"?><title>` + text + `</title>`
	if got := ToUTF8(encode(t, enc, want), "text/xml; charset="+header); string(got) != want {
		t.Errorf("%s with header %q and declaration %q: got %s", label, header, declared, got)
	}
}

func TestTextSurvivesAnyMixOfLabels(t *testing.T) {
	for _, s := range sentences {
		labels := []string{s.label, "", "utf-8", "utf-16", "iso-8859-1", "nonsense"}
		for _, header := range labels {
			for _, declared := range labels {
				check(t, s.label, header, declared, s.text)
			}
		}
	}
}

func TestLabelsDecideWhatTheTextCannot(t *testing.T) {
	check(t, "iso-8859-15", "iso-8859-15", "", "5 €")
	check(t, "windows-1251", "", "windows-1251", "Я")
	check(t, "windows-1251", "", "windows-1251", "СРОЧНЫЕ НОВОСТИ ДНЯ")
	check(t, "gbk", "gb2312", "", "联通")
	check(t, "iso-8859-3", "", "iso-8859-3", "Ĉiuĵaŭde ni manĝas kune")
	check(t, "windows-1250", "iso-8859-1", "windows-1250", "čaj")
	check(t, "windows-1250", "windows-1250", "iso-8859-1", "čaj")
}

func TestWideEncodingsNeedNoLabel(t *testing.T) {
	const want = "<title>é😀</title>"
	for _, enc := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
	} {
		if got := ToUTF8(encode(t, enc, want), "text/xml; charset=utf-8"); string(got) != want {
			t.Errorf("%v: got %q", enc, got)
		}
	}
}

func TestStrayBytesDoNotSpoilUTF8(t *testing.T) {
	for raw, want := range map[string]string{
		russian + " it\x92s":           russian + " it’s",
		"déjà vu, caf\xe9 cr\xe8me ok": "déjà vu, café crème ok",
		"日本語の記事\xe3\x81</a>":           "日本語の記事\uFFFD</a>",
	} {
		if got := ToUTF8([]byte(raw), ""); string(got) != want {
			t.Errorf("ToUTF8(%q) = %q, want %q", raw, got, want)
		}
	}
}

func FuzzToUTF8(f *testing.F) {
	f.Add([]byte("<?xml encoding='koi8-r'?>\xf0\xd2\xc9"), "text/xml; charset=gbk")
	f.Add([]byte("\xff\xfe<\x00\x00\xd8"), "")
	f.Fuzz(func(t *testing.T, raw []byte, contentType string) {
		got := ToUTF8(raw, contentType)
		if !utf8.Valid(got) || len(got) > 3*len(raw) {
			t.Fatalf("got %q", got)
		}
		if utf8.Valid(raw) && !bytes.ContainsAny(raw, "\x00\x1b") && !bytes.Equal(got, raw) {
			t.Fatalf("UTF-8 was changed to %q", got)
		}
	})
}
