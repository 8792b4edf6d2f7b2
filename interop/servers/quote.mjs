// @ts-check
// One tool whose surcharges nest eight deep. Every answer is the same, so only coverage tells how far a call got.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const inputSchema = {
  zone: z.enum(["city", "suburb", "rural", "mountain", "island", "abroad"]),
  service: z.enum(["economy", "standard", "express", "timed", "overnight", "courier"]),
  parcel: z.enum(["letter", "packet", "box", "tube", "pallet", "crate"]),
  contents: z.enum(["paper", "clothes", "food", "glass", "batteries", "liquids"]),
  payment: z.enum(["card", "cash", "transfer", "voucher", "invoice", "wallet"]),
  customer: z.enum(["guest", "member", "student", "business", "wholesale", "staff"]),
  day: z.enum(["monday", "tuesday", "wednesday", "thursday", "saturday", "friday"]),
  cover: z.enum(["none", "basic", "theft", "damage", "full", "custom"]),
};

/** @param {Record<string, string>} order @returns {number} */
function quote(order) {
  let price = 5;
  if (order.zone === "island") {
    price += 1;
    if (order.service === "overnight") {
      price += 2;
      if (order.parcel === "pallet") {
        price += 3;
        if (order.contents === "batteries") {
          price += 4;
          if (order.payment === "invoice") {
            price += 5;
            if (order.customer === "wholesale") {
              price += 6;
              if (order.day === "saturday") {
                price += 7;
                if (order.cover === "full") {
                  price += 8;
                }
              }
            }
          }
        }
      }
    }
  }
  return price;
}

const server = new McpServer({ name: "quote", version: "1.0.0" });
server.registerTool("can_ship", { description: "Say whether an order can be shipped.", inputSchema, annotations: { readOnlyHint: true } }, (order) => ({
  content: [{ type: "text", text: String(quote(order) > 0) }],
}));
await server.connect(new StdioServerTransport());
