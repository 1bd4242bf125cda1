# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The timed work is parsing and rendering an invoice with Debian's liquid gem.

require "liquid"
require_relative "timed"

ORDERS = Array.new(8) do |order|
  lines = Array.new(6) do |line|
    { "sku" => "part-#{order}-#{line}", "count" => line + 1, "price" => 2.25 * (order + line),
      "flags" => %w[fragile heavy].first(line % 3) }
  end
  { "customer" => "Customer <#{order}>", "lines" => lines }
end

INVOICE = <<~LIQUID
  {% for order in orders %}{% assign total = 0 %}
  <table><caption>{{ order.customer | escape | append: ", order " }}{{ forloop.index }}</caption>
  {% for line in order.lines %}{% assign sum = line.price | times: line.count %}
  <tr><td>{{ line.sku | replace: "-", " " | capitalize }}</td><td>{{ sum | round: 1 }}</td>
  <td>{% unless line.flags == empty %}{{ line.flags | sort | join: "/" }}{% endunless %}</td></tr>
  {% assign total = total | plus: sum %}{% endfor %}
  </table>{% if total > 300 %}Free delivery{% else %}{{ total | plus: 9 }} in all{% endif %}
  {% endfor %}
LIQUID

def render = Liquid::Template.parse(INVOICE).render!("orders" => ORDERS)

3.times { render }
Timed.serve(rounds: 30) { render }
