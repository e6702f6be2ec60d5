-- A fallback used to wait without end. Another look gives each waiting one its time.
INSERT INTO step_checks
SELECT DISTINCT substr(id, 1, 20), priority FROM queue WHERE state = 'waiting' AND reason = 'step';
