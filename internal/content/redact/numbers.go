package redact

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	maxNumber = 24 // digits
	maxGroups = 7
)

// How numbers are written. By then, one with brackets has ")" after its first group and hyphens after the others.
const (
	bracketedNumber form = `^(\(\+?\d+\)|\+?\d+[ .-]?\(\d+\))[ .-]?\d+([ .-]\d+)*$`
	residentID      form = `^[1-8]\d{5}(\d{11}|\D\d{8}\D\d{3}|\D\d{4}\D\d{4}\D\d{3})[\dXx]$`
	groupedCard     form = `^(\d{4}\D(\d{4}\D\d{4}|\d{6})(\D\d+)*|\d{6}\D\d{13})$`
	chineseMobile   form = `^((00)?86\D?)?1[3-9]\d(\D?\d{8}|\D\d{4}\D\d{4})$`
	northAmerican   form = `^((1[-)])?[2-9]\d\d[-)][2-9]\d\d-|[2-9]\d\d\.[2-9]\d\d\.|(1\D)?[2-9]\d\d\D555\D)\d{4}$`
	// withTrunkZero is a Chinese landline, perhaps with an extension, or a British mobile number.
	withTrunkZero form = `^0(([1-9]\d[-)]\d{8}|[1-9]\d\d[-)]\d{7,8})(-\d{1,4})?|[1-9]\d([-)]|\d\))\d{4}-\d{4}|` +
		`[12]\d (\d{8}(\D\d{1,4})?|\d{4}\D\d{4})|7\d{3}\D\d{6})$`
)

// numberInWord tries the number that the word at start begins with, or that follows its first letters.
func (s *scanner) numberInWord(start, end int) int {
	prefix := leading(s.text[start:end], letter|underscore)
	at := start + len(prefix)
	switch {
	case prefix != "" && s.is(at, hyphen|dot|plus):
		if s.at(at) != '-' && hintOf(prefix) != phoneHint && !strings.EqualFold(prefix, "no") {
			return 0
		}
		at = s.run(at, hyphen|dot, 1)
	case prefix != "":
		if s.at(at-1) != '_' && hintOf(prefix) != phoneHint && !wordlist.Has("ID sfz SFZ", prefix) {
			return 0
		}
	case s.has(at, "%2B"):
		at += len("%2B")
	case s.is(at, hyphen|dot) && (s.is(at-1, high) || s.spelling(at-1).wide || s.spelling(at).wide):
		at++
	case at >= lookBehind/2 && s.is(at-1, wordByte) && only(s.before(at), wordByte): // the rest of an overlong word
		return 0
	}
	return s.number(at)
}

// number finds a phone, card or resident ID number at start. Of several groups it takes as many as make one.
func (s *scanner) number(start int) int {
	type group struct{ end, digitsSoFar int }
	groups, digits := make([]group, 0, maxGroups), 0
	for at := min(s.skip(start, "(+"), start+len("(+")); len(groups) < maxGroups && s.is(at, digit); {
		end := s.run(at, digit, maxNumber)
		if digits+end-at == 17 && s.in(end, "Xx") {
			end++
		}
		digits += end - at
		groups = append(groups, group{end, digits})
		if len(groups) > 2 && s.at(at-1) == '-' && s.at(end) == ' ' {
			break
		}
		at = s.afterGroup(end)
	}
	for before, g := range slices.Backward(groups) {
		if g.digitsSoFar < 7 || g.digitsSoFar > 19 || s.continuesNumber(g.end, before) {
			continue
		}
		if kind := s.kindOf(start, g.end); kind != "" {
			return s.add(kind, start, g.end)
		}
	}
	return 0
}

// afterGroup passes what may stand between two groups of digits.
func (s *scanner) afterGroup(at int) int {
	for _, signs := range [...]string{")", " -.", "("} {
		if s.in(at, signs) {
			at++
		}
	}
	return at
}

// continuesNumber reports whether the group that ends at end, after so many others, is part of something longer.
func (s *scanner) continuesNumber(end, before int) bool {
	if s.in(end, "_.-") {
		return s.is(end+1, digit) || s.at(end) == '-' && before > 1 && s.is(end+1, letter)
	}
	return s.is(end, alnum) && (s.at(end) != 'x' || before < 2) // x starts an extension
}

func (s *scanner) kindOf(start, end int) string {
	text := s.text[start:end]
	if unsigned := strings.TrimPrefix(text, "+"); isDecimal(unsigned) || isDate(unsigned) {
		return ""
	}
	if containsAny(text, "(", ")") {
		if !bracketedNumber.matches(text) {
			return ""
		}
		groups := strings.FieldsFunc(text, func(r rune) bool { return !is(byte(r), digit|plus) })
		text = groups[0] + ")" + strings.Join(groups[1:], "-")
	}
	digits := withoutSigns(text)
	length, grouped := len(digits), len(strings.TrimPrefix(text, "+")) > len(digits)
	switch {
	case text[0] == '+':
		if isInternationalPhone(text, digits) {
			return "phone"
		}
	case length == 18 && isResidentID(digits) && residentID.matches(text):
		return "resident-id"
	case isCard(digits, grouped) && (grouped && groupedCard.matches(text) || !grouped && s.hint(start) != quantityHint):
		return "card"
	case length >= 11 && s.in(start, "(018") && chineseMobile.matches(text):
		if !grouped && s.isQuantity(start, end) {
			return ""
		}
		return "phone"
	case grouped && digits[0] == '0' && withTrunkZero.matches(text),
		grouped && length <= 11 && !s.is(end-5, digit) && northAmerican.matches(text):
		return "phone"
	}
	switch hint := s.hint(start); {
	case hint == phoneHint && length <= 15:
		return "phone"
	case hint == cardHint && length >= 13 && passesLuhn(digits):
		return "card"
	case hint == residentHint && length == 15:
		return "resident-id" // the first generation has no checksum
	}
	return ""
}

func isDate(text string) bool {
	return len(text) >= len("2026-03-04") && hasAnyPrefix(text, "19", "20") && !is(text[4], digit) && !is(text[7], digit)
}

// isResidentID follows GB 11643: a date of birth and an ISO 7064 MOD 11-2 check digit.
func isResidentID(digits string) bool {
	sum := 0
	for _, d := range digits[:17] {
		sum = (sum + int(d-'0')) * 2 % 11
	}
	born, err := time.Parse("20060102", digits[6:14])
	return digits[17]|' ' == "10x98765432"[sum] && err == nil && born.Year() >= 1880 && born.Year() < 2100
}

func isCard(digits string, grouped bool) bool {
	length := len(digits)
	if length < 13 || !passesLuhn(digits) {
		return false
	}
	switch issuer, _ := strconv.Atoi(digits[:4]); {
	case issuer/100 == 62, issuer == 9558, issuer == 9559: // UnionPay
		return length >= 16
	case issuer/100 == 34, issuer/100 == 37: // American Express
		return length == 15
	case issuer/100 == 36, issuer/100 == 38, issuer >= 3000 && issuer < 3060: // Diners Club
		return length == 14 || length == 16
	case issuer/1000 == 4: // Visa
		return length == 16 || grouped
	case issuer >= 5000 && issuer < 6800, issuer >= 2200 && issuer <= 2720, issuer >= 3528 && issuer < 3590:
		return length == 16 // Mastercard, Maestro, Discover, JCB and Mir
	}
	return false
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0 && only(digits, digit)
}

// isInternationalPhone follows E.164, in which no country code is the start of another.
func isInternationalPhone(text, digits string) bool {
	const twoDigitCode form = `^(2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58])`
	const dottedAddress form = `^\+\d+(\D\d+){2}\D\d{1,3}$`
	length, first := len(digits), len(leading(text[1:], digit))
	switch {
	case digits[0] == '0', strings.Contains(text, ".") && dottedAddress.matches(text):
		return false
	case digits[0] == '1' || digits[0] == '7':
		return length == 11 && (first == 1 || first == 4 || first == 11) && (digits[0] == '7' || digits[1] >= '2')
	case first == length:
		return length >= 10 && length <= 14 && !wordlist.Has("2147483647 2147483648 4294967295 4294967296", digits)
	case twoDigitCode.matches(digits):
		return length >= 9 && length <= 15 && (first == 2 || first >= 4)
	}
	return length >= 9 && length <= 15 && first == 3
}

// A hint is what the word before a number says about it.
type hint uint8

const (
	noHint hint = iota
	phoneHint
	cardHint
	residentHint
	quantityHint
)

func (s *scanner) hint(start int) hint {
	end := start
	for end > start-lookBehind/2 && s.in(end-1, " \t\"'\\:=#>") {
		end--
	}
	before := s.text[max(0, start-lookBehind/2):end]
	switch last := end - 1; {
	case s.is(last, letter|underscore), s.at(last) == '.' && s.is(last-1, letter|underscore):
		return hintOf(before)
	case !s.is(last, high):
		return noHint
	}
	switch before = strings.TrimRight(before, " :是为"); {
	case before != "" && is(before[len(before)-1], letter):
		return hintOf(before)
	case hasAnySuffix(before, "电话", "电话号码", "手机", "手机号", "手机号码", "座机", "传真"):
		return phoneHint
	case hasAnySuffix(before, "卡号", "银行卡", "信用卡"):
		return cardHint
	case hasAnySuffix(before, "身份证", "身份证号", "身份证号码"):
		return residentHint
	case hasAnySuffix(before, "单号", "编号", "流水号", "序列号", "时间戳", "金额", "大小", "人口"):
		return quantityHint
	}
	return noHint
}

func hintOf(name string) hint {
	rest, word := lastPart(name)
	if wordlist.Has("is number no num id", word) && !strings.HasSuffix(strings.TrimRight(rest, " "), "]") {
		_, word = lastPart(rest)
	}
	switch word {
	case "phone", "tel", "telephone", "mobile", "cell", "cellphone", "fax", "whatsapp", "msisdn":
		return phoneHint
	case "card", "pan":
		return cardHint
	case "order", "invoice", "tracking", "serial", "size", "bytes", "memory", "tokens", "request", "length", "offset",
		"count", "total", "seed", "inode", "time", "timestamp", "ts", "ms", "us", "ns", "duration", "elapsed",
		"run", "runs", "job", "build", "trace", "span":
		return quantityHint
	}
	return noHint
}

// isQuantity reports whether the digits between start and end count something.
func (s *scanner) isQuantity(start, end int) bool {
	if hint := s.hint(start); hint != noHint {
		return hint == quantityHint
	}
	value, _ := strconv.ParseUint(s.text[start:end], 10, 64)
	_, unit := s.match(end, `^(?:\*[A-Za-z]|[ \t]?(?:(?:bytes|B|ns|us|ms|cycles|rows)(?:$|[^A-Za-z])|字节|条|元))`)
	return unit > 0 || (value+1)%(1<<16) <= 1 || hasAnySuffix(s.before(start), "/runs/", "/job/")
}
