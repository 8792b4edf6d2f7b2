package lab

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// forecastAPI is in a reserved domain, and is asked only through a proxy, as Shakedown's stand-in is.
const forecastAPI = "http://api.weather.test/forecast?city="

const needsStandIn = "This tool needs a stand-in for its API; pass --upstream fake."

func upstreamDefects() []*Defect {
	return []*Defect{
		{Name: "failed-request-hidden", Rule: "upstream.failure-as-success",
			Setup: withTextTool("get_forecast", "Looks up the weather forecast for a city.", "city", func(city string) object {
				if os.Getenv("HTTP_PROXY") == "" {
					return toolError(needsStandIn)
				}
				forecast := fetchForecast(url.QueryEscape(city))
				if forecast == "" {
					return textResult("No results found.")
				}
				return textResult(forecast)
			})},
		{Name: "argument-ignored", Rule: "upstream.argument-ignored",
			Setup: withForecastTool("get_local_forecast", "district", object{"type": "string"}, func(any) string { return "" })},
		{Name: "false-dropped", Rule: "upstream.falsy-dropped",
			Setup: withForecastTool("get_sea_forecast", "tides", object{"type": "boolean", "default": true}, func(tides any) string {
				if tides == true {
					return "&tides=true"
				}
				return ""
			})},
	}
}

// withForecastTool adds a tool with one optional argument, of which query makes the end of its request.
func withForecastTool(name, option string, schema object, query func(value any) string) func(*Server) {
	properties := object{"city": object{"type": "string"}, option: schema}
	return func(s *Server) {
		s.tools = append(s.tools, &tool{name: name, description: "Looks up a forecast for a city.",
			input: object{"type": "object", "properties": properties, "required": []any{"city"}},
			run: func(_ *Call, arguments object) (object, *failure) {
				if os.Getenv("HTTP_PROXY") == "" {
					return toolError(needsStandIn), nil
				}
				forecast := fetchForecast(url.QueryEscape(jsonvalue.String(arguments, "city")) + query(arguments[option]))
				if forecast == "" {
					return toolError("The API gave no forecast."), nil
				}
				return textResult(forecast), nil
			}})
	}
}

// fetchForecast gives the same for a failure as for a city without a forecast.
func fetchForecast(query string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, forecastAPI+query, nil)
	if err != nil {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}
