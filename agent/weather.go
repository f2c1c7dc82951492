package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/urls"
)

const (
	weatherTimeout  = 10 * time.Second
	maxWeatherReply = 1 << 20
	maxCityLength   = 100
)

// Weather returns get_weather, which runs unasked. It sends a city's name to Open-Meteo's public
// API, or to the server at address if that isn't empty.
func Weather(address string) (Tool, error) {
	service, err := newOpenMeteo(address)
	if err != nil {
		return Tool{}, err
	}
	return Tool{
		Name:        "get_weather",
		Description: "Get the current weather in a city.",
		Parameters:  []byte(`{"type":"object","properties":{"city":{"type":"string","description":"The city's name"}},"required":["city"]}`),
		Level:       "auto",
		Does:        []string{"api:get"},
		Run:         Typed(service.current),
	}, nil
}

// openMeteo reaches its two addresses and no others, wherever a redirect points.
type openMeteo struct {
	search, forecast *url.URL
	client           *http.Client
}

func newOpenMeteo(address string) (*openMeteo, error) {
	search, forecast := &url.URL{Scheme: "https", Host: "geocoding-api.open-meteo.com"}, &url.URL{Scheme: "https", Host: "api.open-meteo.com"}
	if address != "" {
		base, err := url.Parse(address)
		if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return nil, fmt.Errorf("the weather service's address must start with http:// or https://, and is %q", address)
		}
		search, forecast = base, base
	}
	allow, err := urls.NewAllowList([]string{search.Host, forecast.Host})
	if err != nil {
		return nil, fmt.Errorf("the weather service's address: %w", err)
	}
	return &openMeteo{search.JoinPath("v1/search"), forecast.JoinPath("v1/forecast"), (&urls.Dialer{Allow: allow}).Client()}, nil
}

type weatherArguments struct {
	City string `json:"city"`
}

type weatherReport struct {
	City        string  `json:"city"`
	Country     string  `json:"country,omitempty"`
	LocalTime   string  `json:"local_time"`
	Conditions  string  `json:"conditions"`
	Temperature float64 `json:"temperature_celsius"`
	Humidity    float64 `json:"humidity_percent"`
	Wind        float64 `json:"wind_kmh"`
}

func (o *openMeteo) current(ctx context.Context, arguments weatherArguments) (string, error) {
	if length := utf8.RuneCountInString(arguments.City); length == 0 || length > maxCityLength {
		return "", fmt.Errorf("city must have from 1 to %d characters", maxCityLength)
	}
	ctx, cancel := context.WithTimeout(ctx, weatherTimeout)
	defer cancel()

	language := "en" // the search matches names in the language given
	if strings.ContainsFunc(arguments.City, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		language = "zh"
	}
	found, err := o.get(ctx, *o.search, url.Values{"name": {arguments.City}, "count": {"1"}, "language": {language}})
	if err != nil {
		return "", err
	}
	place := found.Get("results.0")
	if !place.Exists() {
		return "", fmt.Errorf("no place is named %q", arguments.City)
	}
	forecast, err := o.get(ctx, *o.forecast, url.Values{
		"latitude": {fmt.Sprint(place.Get("latitude").Num)}, "longitude": {fmt.Sprint(place.Get("longitude").Num)}, "timezone": {"auto"},
		"current": {"temperature_2m,relative_humidity_2m,wind_speed_10m,weather_code"},
	})
	if err != nil {
		return "", err
	}
	now := forecast.Get("current")
	temperature, humidity, wind, code := now.Get("temperature_2m"), now.Get("relative_humidity_2m"), now.Get("wind_speed_10m"), now.Get("weather_code")
	if temperature.Type != gjson.Number || humidity.Type != gjson.Number || wind.Type != gjson.Number || code.Type != gjson.Number {
		return "", errors.New("the weather service has no current readings for that place")
	}
	return encode(weatherReport{place.Get("name").Str, place.Get("country").Str, now.Get("time").Str, conditions(code.Int()),
		temperature.Num, humidity.Num, wind.Num})
}

func (o *openMeteo) get(ctx context.Context, address url.URL, query url.Values) (gjson.Result, error) {
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return gjson.Result{}, err
	}
	response, err := o.client.Do(request)
	if err != nil {
		// Unwrapped, because the outer error quotes the address, which may hold a key.
		return gjson.Result{}, fmt.Errorf("reach the weather service: %w", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxWeatherReply))
	switch {
	case err != nil:
		return gjson.Result{}, fmt.Errorf("read from the weather service: %w", err)
	case response.StatusCode != http.StatusOK:
		return gjson.Result{}, fmt.Errorf("the weather service answered %s %s", response.Status, gjson.GetBytes(body, "reason").Str)
	case !gjson.ValidBytes(body):
		return gjson.Result{}, errors.New("the weather service's answer is not JSON of at most 1 MiB")
	}
	return gjson.ParseBytes(body), nil
}

// conditions names a WMO weather code.
func conditions(code int64) string {
	switch code {
	case 0, 1:
		return "clear"
	case 2:
		return "partly cloudy"
	case 3:
		return "overcast"
	case 45, 48:
		return "fog"
	case 51, 53, 55:
		return "drizzle"
	case 56, 57, 66, 67:
		return "freezing rain"
	case 61, 63, 80, 81:
		return "rain"
	case 65, 82:
		return "heavy rain"
	case 71, 73, 77, 85:
		return "snow"
	case 75, 86:
		return "heavy snow"
	case 95, 96, 99:
		return "thunderstorm"
	}
	return fmt.Sprintf("WMO code %d", code)
}
