-- name: failures
SELECT substr(key, length('job_error:') + 1), value FROM meta WHERE key GLOB 'job_error:*';
