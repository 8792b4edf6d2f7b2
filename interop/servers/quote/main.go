// Command quote has one tool whose surcharges nest eight deep. Every answer is the same, so only coverage tells how far a call got.
package main

import (
	"context"
	"log"
	"maps"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var choices = map[string][]string{
	"zone":     {"city", "suburb", "rural", "mountain", "island", "abroad"},
	"service":  {"economy", "standard", "express", "timed", "overnight", "courier"},
	"parcel":   {"letter", "packet", "box", "tube", "pallet", "crate"},
	"contents": {"paper", "clothes", "food", "glass", "batteries", "liquids"},
	"payment":  {"card", "cash", "transfer", "voucher", "invoice", "wallet"},
	"customer": {"guest", "member", "student", "business", "wholesale", "staff"},
	"day":      {"monday", "tuesday", "wednesday", "thursday", "saturday", "friday"},
	"cover":    {"none", "basic", "theft", "damage", "full", "custom"},
}

func quote(order map[string]string) int {
	price := 5
	if order["zone"] == "island" {
		price++
		if order["service"] == "overnight" {
			price += 2
			if order["parcel"] == "pallet" {
				price += 3
				if order["contents"] == "batteries" {
					price += 4
					if order["payment"] == "invoice" {
						price += 5
						if order["customer"] == "wholesale" {
							price += 6
							if order["day"] == "saturday" {
								price += 7
								if order["cover"] == "full" {
									price += 8
								}
							}
						}
					}
				}
			}
		}
	}
	return price
}

func canShip(_ context.Context, _ *mcp.CallToolRequest, order map[string]string) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strconv.FormatBool(quote(order) > 0)}}}, nil, nil
}

func main() {
	properties := map[string]any{}
	for name, values := range choices {
		properties[name] = map[string]any{"type": "string", "enum": values}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "quote", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "can_ship", Description: "Say whether an order can be shipped.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: map[string]any{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(choices))}}, canShip)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Print(err)
	}
}
