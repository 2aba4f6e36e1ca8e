package charset

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

const sampleSize = 2 << 10

// What a character past ASCII adds to the belief that a text was decoded rightly.
const (
	frequent    = 1.0
	frequentCJK = 2.0 // chance hits are rare among thousands of characters
	punctuation = 0.8
	possible    = 0.3
	odd         = -0.5
	misplaced   = -1.5
	impossible  = -4.0
)

// A family is the encodings of some languages, each given by its most frequent
// letters past ASCII. Earlier families and encodings win ties.
type family struct {
	encodings []encoding.Encoding
	languages []string
}

var families = []family{
	{[]encoding.Encoding{charmap.Windows1252}, []string{"éèêàçôùîâûœ", "äöüß", "áéíóúñ", "ãõçáéíóúêâôà", "àèéìòù", "åäöé", "æøåé", "áéíóúýðþæö", "ëïéè"}},
	{[]encoding.Encoding{charmap.Windows1251, charmap.KOI8U, charmap.CodePage866, charmap.ISO8859_5}, []string{"оеаинтсрвлкмдпуяыь", "оеаинтсрвлкмдпуяіз"}},
	{[]encoding.Encoding{simplifiedchinese.GB18030}, []string{"的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后作里用道行所然家种事成方多经么去法学如都同现当没动面起看定天分还进好小部其些主样理心本前开但因只从想实日新闻文无数名件"}},
	{[]encoding.Encoding{japanese.ShiftJIS, japanese.EUCJP}, []string{"のにはをたがでてとしれさいるかなっもすまりこらうくきんあつせーンスルトイラリクッシドタフレロアプ日本年人大"}},
	{[]encoding.Encoding{traditionalchinese.Big5}, []string{"的一是不了在人有我他這個們中來上大為和國地到以說時要就出會可也你對生能而子那得於著下自之年過發後作裡用道行所然家種事成方多經麼去法學如都同現當沒動面起看定天分還進好小部其些主樣理心本前開但因只從想實日新聞文無數名件"}},
	{[]encoding.Encoding{korean.EUCKR}, []string{"이다는의에을를하가고지한로서기은사도리자시수대어니스인나일정아있해그습합들보으제"}},
	{[]encoding.Encoding{charmap.Windows1250, charmap.ISO8859_2}, []string{"ąćęłńóśźż", "áčéěíňřšůúýž", "áčéíľĺňôšťúýžä", "áéíóöőúüű", "čćđšž", "ăâîşţ"}},
	{[]encoding.Encoding{charmap.Windows1254}, []string{"çğıöşüi"}},
	{[]encoding.Encoding{charmap.Windows1253, charmap.ISO8859_7}, []string{"αοιετσνηυρπκμςίόάέ"}},
	{[]encoding.Encoding{charmap.Windows1255}, []string{"יוהלארתבמשנםע"}},
	{[]encoding.Encoding{charmap.Windows1256}, []string{"اليمونرتبةعدسف"}},
	{[]encoding.Encoding{charmap.Windows874}, []string{"านรอกเงมยลวดทสตะป่้ัีิ"}},
	{[]encoding.Encoding{charmap.Windows1257}, []string{"ąčęėįšųūž", "āčēģīķļņšūž"}},
}

// choose returns the encoding in which raw reads most like a language, or nil for
// UTF-8 with stray bytes. A label stands unless another reading is both convincing
// and clearly better: the more clearly, the less text there is to judge by.
func choose(raw []byte, labels []encoding.Encoding, someUTF8 bool) encoding.Encoding {
	const (
		headStart  = 0.6
		convincing = 0.55
		tieBreak   = 0.01
	)
	var (
		text, evidence = sample(raw)
		best           encoding.Encoding
		top            = math.Inf(-1)
		all            []string
	)
	offer := func(enc encoding.Encoding, belief float64) {
		if belief > top {
			best, top = enc, belief
		}
	}
	for _, f := range families {
		all = append(all, f.languages...)
	}
	for _, label := range labels {
		belief := score(decode(text, label), all)
		offer(label, max(belief+headStart+3/float64(evidence+1), convincing+tieBreak*belief))
	}
	if someUTF8 {
		offer(nil, score(mendUTF8(text, 0), all))
	}
	for i, f := range families {
		for _, enc := range f.encodings {
			offer(enc, score(decode(text, enc), f.languages)-tieBreak*float64(i))
		}
	}
	return best
}

// sample returns raw's first words that are not ASCII, and how many of their bytes are not.
func sample(raw []byte) (text []byte, evidence int) {
	// In no encoding here can these be the second byte of a character.
	separates := func(c byte) bool { return c < '0' || c == '<' || c == '>' }
	for i := 0; i < len(raw) && len(text) < sampleSize; i++ {
		if raw[i] < utf8.RuneSelf {
			continue
		}
		start := max(i-1, 0)
		for ; i < len(raw) && i-start < sampleSize && !separates(raw[i]); i++ {
			evidence += int(raw[i] >> 7)
		}
		text = append(append(text, raw[start:i]...), ' ')
	}
	return text, evidence
}

// score is the mean belief in text's characters past ASCII, for the language that suits it best.
func score(text []byte, languages []string) float64 {
	var (
		runes  = []rune("  " + string(text) + " ")
		gains  = make([]float64, len(languages))
		total  float64
		judged float64
	)
	for i, r := range runes {
		if r < utf8.RuneSelf {
			continue
		}
		belief, gain := judge(runes[i-2], runes[i-1], r, runes[i+1])
		total, judged = total+belief, judged+1
		for j, letters := range languages {
			if gain > 0 && strings.ContainsRune(letters, unicode.ToLower(r)) {
				gains[j] += gain
			}
		}
	}
	return (total + slices.Max(gains)) / max(judged, 1)
}

// judge returns the belief in r among its neighbours, and what to add if it is a frequent letter.
func judge(earlier, before, r, after rune) (belief, gain float64) {
	switch {
	case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Co):
		return impossible, 0
	case strings.ContainsRune("’–—…\u00a0、。，：；！？（）「」『』《》【】・\u3000،؟", r):
		return punctuation, 0
	case !isLetter(r) || strings.ContainsRune("ªºµ", r):
		if isLetter(before) && isLetter(after) && !isCJK(before) && !isCJK(after) {
			return misplaced, 0
		} else if strings.ContainsRune("‘“”„«»€£©®™°•·¿¡№§ªº", r) {
			return punctuation, 0
		}
		return odd, 0
	case 0xFF61 <= r && r <= 0xFF9F: // half-width kana, as which Shift JIS reads most bytes
		return odd, 0
	case isCJK(r):
		return possible, frequentCJK - possible
	case unicode.IsUpper(r) && unicode.IsLower(before):
		return misplaced, 0
	case unicode.Is(unicode.Latin, r):
		if isAccented(before) && isAccented(earlier) {
			return misplaced, 0
		} else if !isASCIILetter(before) && !isASCIILetter(after) {
			return possible, (frequent - possible) / 2
		}
	case isASCIILetter(before) || isASCIILetter(after):
		return misplaced, 0
	case unicode.IsUpper(r) && isLetter(before), // KOI8 and Windows-1251 swap the cases
		!isLetter(before) && !isLetter(after):
		return 0, (frequent - possible) / 2
	}
	return possible, frequent - possible
}

func isLetter(r rune) bool      { return unicode.IsLetter(r) || unicode.IsMark(r) }
func isASCIILetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }
func isAccented(r rune) bool    { return r >= utf8.RuneSelf && unicode.Is(unicode.Latin, r) }
func isCJK(r rune) bool         { return r >= 0x3000 }
