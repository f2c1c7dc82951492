CREATE TABLE orders (customer TEXT, item TEXT, price NUMERIC, margin NUMERIC, phone TEXT, address TEXT);
INSERT INTO orders VALUES
  ('ada', 'kettle', 899, 310, '13812345678', '12 Mill Lane'),
  ('bo', 'kettle', 899, 310, '13987654321', '建国路 88 号');
CREATE TABLE refunds (customer TEXT, item TEXT, amount NUMERIC);
CREATE TABLE texts (customer TEXT, phone TEXT, text TEXT);
