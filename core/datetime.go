package core

import (
	"math"
	"slices"
	"strings"
	"time"
)

func parseDateTime(text string, k kind) (Value, bool) {
	s := scanner{rest: text}
	if k == kindTime {
		nanos := s.clock() * 1000
		return Value{scalar: scalar{kind: k, num: nanos}}, s.done()
	}
	days, whole := s.date()
	hasTime := whole && (s.accept(' ') || s.accept('T'))
	if k == kindDate { // Spark ignores whatever follows the day
		return Value{scalar: scalar{kind: k, num: days}}, !s.failed && (hasTime || s.rest == "")
	}
	micros := days * microsPerDay
	if hasTime {
		micros += s.clock()
	}
	if k == kindTimestamp {
		s.require(hasTime)
		micros -= s.zone()
	}
	return Value{scalar: scalar{kind: k, num: micros}}, s.done()
}

// date reads yyyy[-m[-d]] as days from 1970, and reports whether it had a day.
func (s *scanner) date() (days int64, whole bool) {
	year, month, day := s.number(4, 4, 9999), int64(1), int64(1)
	if s.accept('-') {
		month = s.number(1, 2, 12)
		whole = s.accept('-')
		if whole {
			day = s.number(1, 2, 31)
		}
	}
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	s.require(month > 0 && int64(t.Day()) == day)
	return t.Unix() / 86400, whole
}

// clock reads h:m[:s[.fraction]] as microseconds.
func (s *scanner) clock() int64 {
	minutes := s.number(1, 2, 23) * 60
	s.require(s.accept(':'))
	minutes += s.number(1, 2, 59)
	if !s.accept(':') {
		s.require(s.rest == "") // Spark takes a zone only after seconds
		return minutes * 60e6
	}
	return minutes*60e6 + s.number(1, 2, 59)*1e6 + s.micros()
}

// zone reads Z, UTC, GMT or an offset as microseconds. Regions are refused:
// their offsets change with the zone database.
func (s *scanner) zone() int64 {
	s.accept(' ')
	if s.rest == "Z" || s.rest == "UTC" || s.rest == "GMT" {
		s.rest = ""
		return 0
	}
	s.require(strings.HasPrefix(s.rest, "+") || strings.HasPrefix(s.rest, "-"))
	sign := s.sign()
	var minutes int64
	if len(s.rest) == 4 && !strings.Contains(s.rest, ":") {
		hhmm := s.number(4, 4, 1800)
		s.require(hhmm%100 < 60)
		minutes = hhmm/100*60 + hhmm%100
	} else {
		minutes = s.number(1, 2, 18) * 60
		if s.accept(':') {
			minutes += s.number(2, 2, 59)
		}
	}
	s.require(minutes <= 18*60)
	return sign * minutes * 60e6
}

type intervalUnit struct {
	name      string
	kind      kind
	size      int64 // in months or microseconds
	separator byte  // between the larger unit and this one
	limit     int64 // its largest value after a larger unit
}

var intervalUnits = []intervalUnit{
	{"year", kindYearMonth, 12, 0, 0},
	{"month", kindYearMonth, 1, '-', 11},
	{"day", kindDayTime, microsPerDay, 0, 0},
	{"hour", kindDayTime, 3600e6, ' ', 23},
	{"minute", kindDayTime, 60e6, ':', 59},
	{"second", kindDayTime, 1e6, ':', 59},
}

func findUnit(name string) int {
	return slices.IndexFunc(intervalUnits, func(u intervalUnit) bool { return u.name == name })
}

// parseInterval reads the type's units, as in -1-2 or 1 02:03:04.5, bare or
// in the form that Spark prints: INTERVAL '1-2' YEAR TO MONTH.
func parseInterval(text string, t *dataType) (Value, bool) {
	if quoted, ok := strings.CutPrefix(text, "INTERVAL '"); ok {
		bare, units, _ := strings.Cut(quoted, "' ")
		if !t.hasUnits(units) {
			return Value{}, false
		}
		text = bare
	}
	s := scanner{rest: text}
	sign := s.sign()
	total := s.number(1, 9, math.MaxInt64/t.units[0].size-1) * t.units[0].size
	for _, unit := range t.units[1:] {
		s.require(s.accept(unit.separator))
		total += s.number(1, 2, unit.limit) * unit.size
	}
	if t.units[len(t.units)-1].name == "second" {
		total += s.micros()
	}
	return Value{scalar: scalar{kind: t.kind, num: sign * total}}, s.done()
}

func (t *dataType) hasUnits(text string) bool {
	first, last, ranged := strings.Cut(text, " TO ")
	is := func(text string, u intervalUnit) bool {
		return len(text) == len(u.name) && strings.EqualFold(text, u.name)
	}
	return is(first, t.units[0]) && ranged == (len(t.units) > 1) && (!ranged || is(last, t.units[len(t.units)-1]))
}
