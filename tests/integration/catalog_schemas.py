"""Schemas for the catalog tests. Every hidden name and value holds the word in MARK."""

MARK = "zq"
TABLES = {"deny": ["zqsecret*", "zqpayroll.*"]}

PORTABLE = """
CREATE TABLE zqsecret (id INTEGER PRIMARY KEY, zqsalary INTEGER DEFAULT 7, zqnote VARCHAR(20));
CREATE INDEX zqsalary_index ON zqsecret (zqsalary);
INSERT INTO zqsecret VALUES (1, 100, 'zqdata'), (2, 200, 'zqdata');
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL,
                        credit NUMERIC(10,2) DEFAULT 5, email VARCHAR(80));
CREATE UNIQUE INDEX customers_email ON customers (email);
CREATE TABLE orders (id INTEGER, line INTEGER, customer_id INTEGER, clerk INTEGER, placed DATE,
    PRIMARY KEY (id, line),
    CONSTRAINT orders_customer FOREIGN KEY (customer_id) REFERENCES customers (id)
        ON DELETE CASCADE,
    CONSTRAINT orders_clerk FOREIGN KEY (clerk) REFERENCES zqsecret (id));
CREATE TABLE zqsecret_notes (id INTEGER PRIMARY KEY, zqabout INTEGER,
    CONSTRAINT zqnotes_customer FOREIGN KEY (zqabout) REFERENCES customers (id));
CREATE TABLE user_accounts (id INTEGER PRIMARY KEY, version INTEGER);
CREATE TABLE all_orders (id INTEGER PRIMARY KEY);
INSERT INTO user_accounts VALUES (1, 1), (2, 1), (3, 1), (4, 1), (5, 1);
CREATE VIEW customer_names AS SELECT id, name FROM customers;
CREATE VIEW staff_ids AS SELECT id FROM zqsecret;
"""

POSTGRES = PORTABLE + """
COMMENT ON TABLE zqsecret IS 'zqcomment';
COMMENT ON COLUMN zqsecret.zqsalary IS 'zqcomment';
ALTER TABLE zqsecret ADD CONSTRAINT zqpositive CHECK (zqsalary > 0), ADD zqserial serial,
    ADD zqlong text;
CREATE TABLE zqheir () INHERITS (zqsecret);
CREATE STATISTICS zqstatistics ON id, zqsalary FROM zqsecret;
CREATE SCHEMA zqpayroll;
CREATE TABLE zqpayroll.zqwages (zqamount numeric);
CREATE FUNCTION total_pay() RETURNS bigint LANGUAGE sql AS 'SELECT sum(zqsalary) FROM zqsecret';
CREATE FUNCTION everyone(zqsecret) RETURNS SETOF zqsecret LANGUAGE sql AS 'TABLE zqsecret';
CREATE FUNCTION twice(n int DEFAULT 1) RETURNS int LANGUAGE sql AS 'SELECT n * 2';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER zqtrigger BEFORE UPDATE ON zqsecret FOR EACH ROW EXECUTE FUNCTION touch();
CREATE POLICY staff_only ON orders USING (clerk IN (SELECT id FROM zqsecret));
CREATE RULE log_it AS ON INSERT TO all_orders DO ALSO DELETE FROM zqsecret;

CREATE SCHEMA shop;
CREATE TYPE shop.mood AS ENUM ('sad', 'glad');
CREATE DOMAIN shop.price AS numeric(8,2) CHECK (VALUE >= 0);
CREATE TYPE shop.pair AS (a int, b text);
CREATE TABLE shop.brands (id serial PRIMARY KEY, name text COLLATE "C" UNIQUE);
CREATE TABLE shop."Fine Goods" (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    brand int NOT NULL REFERENCES shop.brands ON UPDATE CASCADE,
    mood shop.mood DEFAULT 'glad', price shop.price, tags text[], pair shop.pair,
    doubled numeric GENERATED ALWAYS AS (price * 2) STORED, CHECK (brand > 0)
) WITH (fillfactor = 90);
CREATE INDEX goods_lower ON shop."Fine Goods" (abs(brand) DESC) INCLUDE (mood) WHERE brand > 1;
CREATE TRIGGER goods_touch BEFORE UPDATE ON shop."Fine Goods" FOR EACH ROW EXECUTE FUNCTION touch();
CREATE POLICY cheap ON shop."Fine Goods" USING (price < 10);
CREATE STATISTICS shop.goods_statistics ON brand, price FROM shop."Fine Goods";
COMMENT ON TABLE shop."Fine Goods" IS 'for sale';
COMMENT ON COLUMN shop."Fine Goods".price IS 'in euros';
CREATE TABLE shop.events (at date, brand int REFERENCES shop.brands) PARTITION BY RANGE (at);
CREATE TABLE shop.events_2024 PARTITION OF shop.events FOR VALUES FROM ('2024-01-01') TO (MAXVALUE);
CREATE TRIGGER events_touch AFTER UPDATE ON shop.events FOR EACH ROW EXECUTE FUNCTION touch();
CREATE VIEW shop.brand_names AS SELECT name FROM shop.brands;
CREATE MATERIALIZED VIEW shop.brand_count AS SELECT count(*) FROM shop.brands;
GRANT SELECT ON customers TO PUBLIC, postgres;
ANALYZE zqsecret;
"""
