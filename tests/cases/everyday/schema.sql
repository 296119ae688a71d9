CREATE TABLE users (id integer PRIMARY KEY, name varchar(40) NOT NULL, email varchar(80) UNIQUE,
                    user varchar(20), version int, active boolean, joined date, boss int, profile text);
INSERT INTO users VALUES
    (1, 'Ada', 'ada@example.com', 'ada', 1, 1, '2023-01-31', NULL, '{"age": 36, "tags": ["a", "b"], "score": 1.5}'),
    (2, 'Zoë 😀', 'zoe@example.org', 'zoe', 2, 0, '2024-02-29', 1, '{"age": 7, "tags": []}'),
    (3, 'O''Neil', NULL, NULL, 2, 1, NULL, 1, NULL);
CREATE TABLE orders (id integer PRIMARY KEY, user_id int REFERENCES users (id), status varchar(10),
                     total decimal(10,2), weight double, quantity int, placed datetime, `order` int);
INSERT INTO orders VALUES
    (1, 1, 'paid', 19.99, 0.1, 3, '2024-01-01 10:00:00', 1), (2, 1, 'open', 5, 2.5, 1, '2024-01-15 23:59:59', 2),
    (3, 2, 'paid', 100.10, 0.2, 7, '2024-03-10 00:00:00', 1), (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE VIEW revenue AS SELECT user_id, sum(total) AS total, count(*) AS n, max(placed) AS latest FROM orders GROUP BY user_id;
CREATE TABLE secret (id int);
