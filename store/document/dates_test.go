package document

import (
	"testing"
	"time"

	"github.com/goodsign/monday"
)

func TestDatesInOtherLanguagesAndZones(t *testing.T) {
	const eight, midnight = "2025-12-10T08:00:00Z", "2025-12-10T00:00:00Z"
	for text, want := range map[string]string{
		"Mi, 10 Dez 2025 09:00:00 +0100":           eight,
		"Mi, 10 Dec 2025 09:00:00 +0100":           eight,
		"Mittwoch, 10. Dezember 2025 09:00 MEZ":    eight,
		"mer., 10 déc. 2025 09:00:00 +0100":        eight,
		"mercredi 10 decembre 2025 à 9h00 CET":     eight, //nolint:misspell // French without its accent
		"mié, 10 dic 2025 03:00:00 -0500":          eight,
		"10 de dezembro de 2025 05:00 BRT":         eight,
		"Ср, 10 дек 2025 11:00:00 MSK":             eight,
		"10 декабря 2025, 11:00 +03:00":            eight,
		"śr., 10 gru 2025 09:00:00 +0100":          eight,
		"Çar, 10 Ara 2025 11:00:00 +0300":          eight,
		"水, 10 12月 2025 17:00:00 +0900":            eight,
		"2025年12月10日 17:00 JST":                    eight,
		"2025. december 10. 9:00 CET":              eight,
		"dic 10, 2025 9:00 am +0100":               eight,
		"mar, 11 mar 2025 09:00:00 +0100":          "2025-03-11T08:00:00Z",
		"Di, 11 Mrz 2025 09:00:00 +0100":           "2025-03-11T08:00:00Z",
		"Di, 11 Mär 25 09:00:00 +0100":             "2025-03-11T08:00:00Z",
		"10 Dezember 2025":                         midnight,
		"Wed, 10 Dec 2025 17:00:00 JST":            eight,
		"Wed, 10 Dec 2025 18:00:00 AEST":           eight,
		"Wed, 10 Dec 2025 13:30:00 IST":            eight,
		"Wed, 10 Dec 2025 03:00:00 EST":            eight,
		"Wed, 10 Dec 2025 5:00:00 PM KST":          eight,
		"Wed, 10 Dec 2025 16:00:00 GMT+8":          eight,
		"Wed, 10 Dec 2025 13:30:00 UTC+05:30":      eight,
		"Wed, 10 Dec 2025 17:00:00 +0900 (JST)":    eight,
		"Wed Dec 10 17:00:00 JST 2025":             eight,
		"Wed Dec 10 2025 09:00:00 GMT+0100 (Rome)": eight,
		"2025-12-10 11:00:00 MSK":                  eight,
		"2025-12-10T09:00:00+0100":                 eight,
		"31 Juni 2025 09:00:00 +0100":              "",
		"10 lis 2025":                              "", // October in Croatia, November in Poland
		"10 things 2025":                           "",
	} {
		for _, feed := range []string{
			rssItem("<pubDate>" + text + "</pubDate>"), atomEntry("<published>" + text + "</published>"), jsonFeed(`{"date_published":"` + text + `"}`),
		} {
			doc := parse(t, feed)
			if got := formatDate(doc.Entries[0].Published, time.RFC3339); got != want || !doc.Body.Entry(0).Item().Published.Equal(doc.Entries[0].Published) {
				t.Errorf("%s in %v: got %q, want %q", text, doc.Body.Format, got, want)
			}
		}
	}
}

func TestNoLanguageGivesAWrongDate(t *testing.T) {
	read := 0
	all := 0
	for _, locale := range monday.ListLocales() {
		for month := time.January; month <= time.December; month++ {
			want := time.Date(2025, month, 10, 8, 0, 0, 0, time.UTC)
			text := monday.Format(want, time.RFC1123Z, locale)
			all++
			switch got := parseDate(text); {
			case got.Equal(want):
				read++
			case !got.IsZero():
				t.Errorf("%s (%s) was read as %v", text, locale, got)
			default:
				t.Logf("%s (%s) is unread", text, locale)
			}
		}
	}
	if read < all*98/100 {
		t.Errorf("only %d of %d dates were read", read, all)
	}
}

func FuzzDate(f *testing.F) {
	f.Add("Mi, 10 Dez 2025 09:00:00 pm GMT+01:00 (x)")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseDate(text).MarshalJSON(); err != nil {
			t.Fatal(err)
		}
	})
}
