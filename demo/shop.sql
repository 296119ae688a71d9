-- A small invented shop. The demo's policy denies `cards` and masks `email`.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, email TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price_cents INTEGER NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    placed DATE NOT NULL
);
CREATE TABLE cards (customer_id INTEGER REFERENCES customers (id), number TEXT NOT NULL);

INSERT INTO customers (name, city, email) VALUES
    ('Corner Café', 'Lisbon', 'owner@cafe.example'), ('Harbour Hotel', 'Bergen', 'desk@hotel.example'),
    ('Night Bakery', 'Kraków', 'orders@bakery.example'), ('Station Kiosk', 'Osaka', NULL);
INSERT INTO products (name, price_cents) VALUES
    ('Espresso beans', 1850), ('Filter papers', 420), ('Hand grinder', 6400);

WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO orders
SELECT i, i * 7 % 4 + 1, i * i % 5 % 3 + i % 2 + 1, i % 5 + 1, date('2025-01-01', i || ' days') FROM n;

INSERT INTO cards SELECT id, '0000 0000 0000 000' || id FROM customers;
