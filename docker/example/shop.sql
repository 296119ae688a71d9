-- The example database of compose.yaml, and a login that can do no more than its rule allows.
\set password `cat /run/secrets/shop_password`
CREATE ROLE levee LOGIN PASSWORD :'password';
CREATE DATABASE shop;
\connect shop

CREATE TABLE products (id integer PRIMARY KEY, name text NOT NULL, price numeric(8, 2) NOT NULL);
CREATE TABLE cards (id integer PRIMARY KEY, number text NOT NULL);
INSERT INTO products VALUES (1, 'Sandbag', 4.50), (2, 'Pump', 219.00), (3, 'Waders', 64.90);
GRANT SELECT, INSERT, UPDATE, DELETE ON products TO levee;
