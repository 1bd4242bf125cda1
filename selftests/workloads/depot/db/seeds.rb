# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# Makes the database: always the same 200 orders, each of five items.

ActiveRecord::Base.with_connection { _1.raw_connection.execute_batch(<<~SQL) }
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer VARCHAR, status VARCHAR, note VARCHAR,
                       cents INTEGER);
  CREATE TABLE items (id INTEGER PRIMARY KEY, order_id INTEGER, sku VARCHAR, quantity INTEGER,
                      cents INTEGER);
  CREATE INDEX items_by_order ON items (order_id);

  WITH RECURSIVE numbers(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
  INSERT INTO items SELECT n, 1 + n % 200, 'SKU-' || (n * 7 % 43), 1 + n % 3, 150 + n * 37 % 900
  FROM numbers;

  INSERT INTO orders SELECT order_id, 'Customer ' || (order_id % 31),
                            iif(order_id % 4, 'paid', 'open'), 'leave it at the back door, please',
                            sum(quantity * cents)
  FROM items GROUP BY order_id;
SQL
