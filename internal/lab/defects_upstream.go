package lab

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"
)

// forecastAPI is in a reserved domain, and is asked only through a proxy, as Shakedown's stand-in is.
const forecastAPI = "http://api.weather.test/forecast?city="

func upstreamDefects() []*Defect {
	return []*Defect{{Name: "failed-request-hidden", Rule: "upstream.failure-as-success",
		Setup: withTextTool("get_forecast", "Looks up the weather forecast for a city.", "city", func(city string) object {
			if os.Getenv("HTTP_PROXY") == "" {
				return toolError("This tool needs a stand-in for its API; pass --upstream fake.")
			}
			forecast := fetchForecast(city)
			if forecast == "" {
				return textResult("No results found.")
			}
			return textResult(forecast)
		})}}
}

// fetchForecast has the defect: it gives the same for a failure as for a city without a forecast.
func fetchForecast(city string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, forecastAPI+url.QueryEscape(city), nil)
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
