SELECT CAST(total AS integer), CAST(quantity AS char), CAST(quantity AS decimal(5,1)), CAST(total AS double), CAST(quantity AS float) FROM orders
WITH v (a, b) AS (VALUES (1, 'a'), (2, 'b')) SELECT * FROM v
