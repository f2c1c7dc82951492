package redact

import "strings"

// chineseInitials start the labels that chineseLabelOf knows.
const chineseInitials = "授密口秘私令凭"

// chineseLabelOf returns the label that name ends with.
func chineseLabelOf(name string) label {
	switch {
	case hasAnySuffix(name, "密码", "密碼", "口令", "授权码"): // the last is what mail providers call an app password
		return label{name, "password", certain}
	case hasAnySuffix(name, "密钥", "秘钥", "密匙", "私钥", "密鑰", "令牌", "凭证"):
		return label{name, "secret", likely}
	}
	return label{}
}

// chineseLabel finds a secret after a label such as 密码.
func (s *scanner) chineseLabel(start int) int {
	first, firstEnd := s.character(start)
	if !strings.ContainsRune(chineseInitials, first) {
		return firstEnd
	}
	rest := s.skip(firstEnd, " ") // forms space a short name out to the width of the others
	second, end := s.character(rest)
	if second == '权' {
		_, end = s.character(end)
	}
	l := chineseLabelOf(s.text[start:firstEnd] + s.text[rest:end])
	if l.trust == unrelated {
		return 0
	}
	s.header(l, start, end)
	s.recordValue(l, start, end)
	if next := s.nextCell(l, start, end); next > 0 {
		return next
	}
	if s.at(end) == '(' { // a remark
		_, colon := s.match(end, `^(\([^)"\r\n]{0,11}\)):`)
		end = max(end, colon)
	}
	value, place := s.separator(start, end)
	if place == nowhere || s.is(value, high) || s.endsLine(value) {
		// The words that lead up to a value: 已重置为, 默认是, 如下 and their like.
		const leadIn = `^[已经被将更修改换变设置定重默认初始统一都均就还仍然应该成为是了如下 :=]*`
		_, value = s.match(end, leadIn+`(?:: ?[\r\n]\s*[(【]?|[(【])|`+leadIn)
		place = inProse
	}
	return s.value(l, value, place)
}
